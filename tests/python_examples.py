"""Runs the Python examples of a page of the manual, in order, as one script."""

import re
import sys
from pathlib import Path

page = Path(sys.argv[1])
blocks = re.findall(r"^```python\n(.*?)^```", page.read_text(), re.M | re.S)
assert blocks, f"{page} has no Python"
names = {"__name__": "__main__"}
for number, block in enumerate(blocks, 1):
    exec(compile(block, f"example {number} of {page.name}", "exec"), names)
