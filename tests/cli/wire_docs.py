"""The Python of docs/wire.md, which the tests use as a user would: it shares no code with the C."""

import re
from types import SimpleNamespace

from harness import ROOT

_names = {}
for _block in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "wire.md").read_text(), re.S):
    exec(_block, _names)
docs = SimpleNamespace(**_names)
