"""Forms as QTI 3.0 assessment tests, in a content package. The tests refer to items, and hold none."""

import re
import zipfile
from itertools import groupby
from pathlib import Path
from typing import Any
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import pandas as pd

from shadowcat.errors import InputError, refuse
from shadowcat.forms.tables import form_name
from shadowcat.io.atomic import atomic

ASSESSMENT = "http://www.imsglobal.org/xsd/imsqtiasi_v3p0"
PACKAGE = "http://www.imsglobal.org/xsd/qti/qtiv3p0/imscp_v1p1"
HREF = "items/{id}.xml"
UNSCORED = "unscored"
NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _escaped(text: str) -> str:
    """Letters, digits and hyphens stay. No two texts give the same result."""
    return re.sub(r"[^A-Za-z0-9-]", lambda found: f"_{ord(found[0]):X}_", text)


def identifier(item_id: str) -> str:
    """QTI's identifiers cannot start with a digit or hold a space, and a dot in one would name a variable."""
    return item_id if re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", item_id) else f"_{_escaped(item_id)}"


def check_href(href: str) -> str:
    if "{id}" not in href:
        raise InputError(f"the address of an item must hold {{id}}, as in {HREF}, not {href!r}")
    return href


def item_references(test_map: pd.DataFrame, sections: Any = None, href: str = HREF) -> pd.DataFrame:
    """What the QTI tests of a `test_map` hold, one row an item. `write_qti` takes this table.

    `sections` has the title of each row's section. In `href`, `{id}` stands for the item's ID.

    Example: `item_references(test_map, test_map["AREA"], "bank/{id}/item.xml")`.
    """
    repeated = test_map[test_map.duplicated(["form", "item_id"])]
    refuse(
        f"form {f} has item {i} twice, which QTI does not allow"
        for f, i in repeated[["form", "item_id"]].values
    )
    template = [quote(part, safe="/:?&=%") for part in check_href(href).split("{id}")]
    titles = [None] * len(test_map) if sections is None else list(sections)
    return pd.DataFrame(
        {
            "form": test_map["form"],
            "file": [f"form_{_escaped(str(label))}.xml" for label in test_map["form"]],
            "section": ["" if pd.isna(title) else str(title) for title in titles],
            "passage_id": test_map.get("passage_id", ""),
            "item_id": test_map["item_id"],
            "identifier": test_map["item_id"].map(identifier),
            # Even an ID of two dots must not lead out of the items' folder.
            "href": [_in_address(name).join(template) for name in test_map["item_id"]],
            "anchor": test_map["anchor"],
            "scored": test_map.get("scored", True),
        }
    )


def _in_address(item_id: str) -> str:
    return quote(item_id, safe="") if item_id.strip(".") else _escaped(item_id)


def write_qti(references: pd.DataFrame, path: str | Path) -> None:
    """Write a zip file at `path`, with a manifest and one assessment test for each form of `references`.

    Example: `write_qti(item_references(map_forms(pool, result.forms)), "qti.zip")`.
    """
    manifest = Element("manifest", xmlns=PACKAGE, identifier="forms")
    metadata = SubElement(manifest, "metadata")
    SubElement(metadata, "schema").text = "QTI Package"
    SubElement(metadata, "schemaversion").text = "3.0.0"
    SubElement(manifest, "organizations")
    resources, files = SubElement(manifest, "resources"), {"imsmanifest.xml": manifest}
    for name, rows in references.fillna({"section": "", "passage_id": ""}).groupby("file", sort=False):
        test = files[str(name)] = _test(str(name).removesuffix(".xml"), rows.to_dict("records"))
        about = {"identifier": test.attrib["identifier"], "type": "imsqti_test_xmlv3p0", "href": str(name)}
        SubElement(SubElement(resources, "resource", about), "file", href=str(name))
    with atomic(path) as file, zipfile.ZipFile(file, "w") as package:
        for name, root in files.items():
            indent(root)
            content = tostring(root, encoding="UTF-8", xml_declaration=True)
            entry = zipfile.ZipInfo(name)  # its date is fixed, so equal forms give equal bytes
            entry.external_attr = 0o644 << 16
            package.writestr(entry, content, zipfile.ZIP_DEFLATED)


def _test(name: str, items: list[dict[Any, Any]]) -> Element:
    title = _title(form_name(items[0]["form"]))
    test = Element("qti-assessment-test", xmlns=ASSESSMENT, identifier=name, title=title)
    score = {"identifier": "SCORE", "cardinality": "single", "base-type": "float"}
    SubElement(test, "qti-outcome-declaration", score)
    # No item's identifier starts like those of parts and sections: a plain ID never gets the underscore.
    modes = {"navigation-mode": "nonlinear", "submission-mode": "individual"}
    part = SubElement(test, "qti-test-part", {"identifier": "_part", **modes})
    for n, (heading, run) in enumerate(groupby(items, lambda item: item["section"]), 1):
        section = _section(part, f"_section-{n}", heading or f"Section {n}", "true")
        for k, (passage, members) in enumerate(groupby(run, lambda item: item["passage_id"]), 1):
            holder = _section(section, f"_section-{n}-{k}", passage, "false") if passage else section
            for item in members:
                about = {"identifier": item["identifier"], "href": item["href"]}
                categories = ["anchor"] * bool(item["anchor"]) + [UNSCORED] * (not item["scored"])
                about |= {"category": " ".join(categories)} if categories else {}
                SubElement(holder, "qti-assessment-item-ref", about)
    outcome = SubElement(
        SubElement(test, "qti-outcome-processing"), "qti-set-outcome-value", identifier="SCORE"
    )
    summed = {"variable-identifier": "SCORE", "exclude-category": UNSCORED}
    SubElement(SubElement(outcome, "qti-sum"), "qti-test-variables", summed)
    return test


def _section(parent: Element, name: str, title: str, visible: str) -> Element:
    return SubElement(parent, "qti-assessment-section", identifier=name, title=_title(title), visible=visible)


def _title(text: str) -> str:
    return NOT_XML.sub("\ufffd", " ".join(text.split()))
