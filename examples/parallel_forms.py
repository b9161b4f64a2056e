"""Three matched forms with common anchors, a repair, and an impossible request explained."""

import shadowcat as sc
from shadowcat.data import folder

files = folder("discrete")
pool = sc.read_pool(files / "pool.csv", attributes=files / "attributes.csv")
blueprint = sc.read_blueprint(files / "constraints.csv")
settings = {"theta": [-1, 0, 1], "anchors": ["I020", "I021"], "gap": 0.01}

forms = sc.assemble(pool, blueprint, forms=3, **settings)
print(f"{forms.status}: within {forms.gap:.2%} of the best possible")
print(forms.targets.pivot(index="form", columns="theta", values="value").round(2))

leaked = next(item for item in forms.items[2] if item not in settings["anchors"])
repaired = sc.assemble(pool, blueprint, repair=forms, withdrawn=[leaked], **settings)
print(repaired.changes)

try:
    sc.assemble(pool, blueprint, forms=3, max_overlap=1, **settings)
except sc.InfeasibleError as error:
    print(error)
