"""Writes one price list in the format that its argument names, with the usual tool for that format."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

PRICE = float(os.environ["PRICE"])
kind = sys.argv[1]

if kind in ("docx", "odt", "epub", "pptx"):
    text = f"---\ntitle: Prices\n---\n\n# Fruit\n\nA fig costs {PRICE}, and a pear costs 1.\n"
    subprocess.run(["pandoc", "--output", f"prices.{kind}"], input=text, text=True, check=True)
elif kind == "xlsx":
    import openpyxl

    workbook = openpyxl.Workbook()
    workbook.active.title = "Prices"
    for row in (("item", "price"), ("fig", PRICE), ("pear", 1)):
        workbook.active.append(row)
    workbook.save("prices.xlsx")
elif kind in ("png", "pdf"):
    from matplotlib.figure import Figure

    figure = Figure()
    figure.subplots().bar(["fig", "pear", "melon"], [PRICE, 1, 5])
    figure.savefig(f"prices.{kind}")
else:
    with tempfile.TemporaryDirectory() as source:
        Path(source, "prices.py").write_text(f"FIG = {PRICE}\n")
        Path(source, "pyproject.toml").write_text('[project]\nname = "prices"\nversion = "1"\n')
        build = [sys.executable, "-m", "build", "--no-isolation", f"--{kind}", "--outdir", ".", source]
        subprocess.run(build, check=True, capture_output=True)
