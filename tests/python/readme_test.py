import re
from pathlib import Path


def test_the_example_of_the_readme(capsys):
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    [example] = re.findall(r"^```python\n(.*?)^```", readme, re.MULTILINE | re.DOTALL)
    exec(example, {})
    accuracy, gap = map(float, capsys.readouterr().out.split())
    assert accuracy > 0.95
    assert 0 <= gap < 1e-4
