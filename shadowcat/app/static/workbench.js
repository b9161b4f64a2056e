// Sends clicks, changes and submitted forms to the server, and keeps the user's place when a part is redrawn.
"use strict";

function send(trigger, control) {
  const form = Object.create(null);
  for (const [name, value] of control.closest("form") ? new FormData(control.closest("form")) : []) {
    (form[name] ??= []).push(value);
  }
  const value = control.type === "checkbox" && !control.checked ? "" : (control.value ?? "");
  typing = null;
  document.getElementById("working").hidden = false;
  Shiny.setInputValue("event", { ...JSON.parse(trigger), value, form }, { priority: "event" });
}

let typing = null; // the field with text that the server has not seen
let pause;
document.addEventListener("input", ({ target }) => {
  if (target.type !== "text" && target.type !== "search") return;
  typing = target;
  clearTimeout(pause);
  const owner = target.closest("[data-live]");
  if (owner) pause = setTimeout(() => target.isConnected && send(owner.dataset.change, target), 200);
});
document.addEventListener("click", ({ target }) => {
  const owner = target.closest("[data-click]");
  if (owner && !target.matches("input")) send(owner.dataset.click, owner);
});
document.addEventListener("change", ({ target }) => {
  const owner = target.closest("[data-change]");
  const alreadySent = owner?.hasAttribute("data-live") && (target.type === "text" || target.type === "search");
  if (owner && !alreadySent) send(owner.dataset.change, target);
});
document.addEventListener("submit", (event) => {
  event.preventDefault();
  clearTimeout(pause);
  if (event.target.dataset.submit) send(event.target.dataset.submit, event.target);
});
document.addEventListener("keydown", ({ key, target, ctrlKey, metaKey, altKey }) => {
  if (ctrlKey || metaKey || altKey || target.matches("input, select")) return;
  [...document.querySelectorAll("[aria-keyshortcuts]")].find((b) => b.ariaKeyShortcuts === key)?.click();
});

const KEPT = "input, select, button, summary, details, .pane";
const identity = (node) =>
  [node.tagName, node.dataset.key || node.name || node.dataset.click || node.dataset.change,
    node.type === "checkbox" ? node.value : ""].join();

$(document).on("shiny:value", ({ target }) => {
  const active = target.contains(document.activeElement) ? document.activeElement : null;
  const typed = active !== null && active === typing;
  const before = new Map([...target.querySelectorAll("details, .pane")].map((node) =>
    [identity(node), { open: node.open, scrollTop: node.scrollTop }]));
  const observer = new MutationObserver(() => {
    if (!target.firstElementChild) return;
    observer.disconnect();
    for (const node of target.querySelectorAll("details, .pane")) Object.assign(node, before.get(identity(node)));
    showMarks();
    target.querySelector("[data-reveal]")?.scrollIntoView({ block: "nearest" });
    if (!active || document.activeElement !== document.body) return;
    const twin = [...target.querySelectorAll(KEPT)].find((node) => identity(node) === identity(active));
    (twin && !twin.disabled ? twin : target.querySelector("[data-focus]"))?.focus({ preventScroll: true });
    if (twin && typed) (typing = twin).value = active.value;
  });
  observer.observe(target, { childList: true });
});

let marks = new Map();
function showMarks() {
  for (const row of document.querySelectorAll("tr[data-rule]")) {
    const mark = marks.get(row.dataset.rule) ?? {};
    const [cell, tone, matches] = [row.querySelector(".matches"), mark.tone ?? "", mark.matches ?? ""];
    // Writing even the same text would lay out a table of hundreds of rules again.
    if (row.className !== tone) row.className = tone;
    if (cell.textContent !== matches) cell.textContent = matches;
  }
}
Shiny.addCustomMessageHandler("marks", ({ rules }) => {
  const wasMarked = document.querySelector("tr.bad");
  marks = new Map(rules);
  showMarks();
  if (!wasMarked && !document.activeElement.closest("tr, form")) {
    document.querySelector("tr.bad")?.scrollIntoView({ block: "nearest" });
  }
});
$(document).on("shiny:idle shiny:disconnected", () => (document.getElementById("working").hidden = true));
$(document).on("shiny:disconnected", () => (document.getElementById("stopped").hidden = false));
