"""Shorten a synthetic pool under its blueprint, greedily and exactly, and save a plot of the exact form."""

from matplotlib.figure import Figure

import shadowcat as sc
from shadowcat.data import folder

data = folder("discrete")
pool = sc.read_pool(data / "pool.csv", attributes=data / "attributes.csv")
blueprint = sc.read_blueprint(data / "constraints.csv")

for method in ("theta-target", "optimal"):
    form = sc.shorten(pool, blueprint, method=method, theta_targets="clusters")
    found = form.statistics
    print(f"{method}: {found['objective']:.2f} at the targets, reliability {found['reliability']:.3f}")

print(f"The full pool's reliability is {found['pool_reliability']:.3f}.")
print("The exact form:", ", ".join(form.item_ids))

figure = Figure(figsize=(10, 4), layout="constrained")
left, right = figure.subplots(1, 2)
sc.report.plot_short_form(form.tables(), left)
sc.report.plot_loss(form.tables(), right)
figure.savefig("short_form.png")
