#!/usr/bin/env bash
source "$(dirname "$0")/../common.sh"
here=$examples/converters
conda_package pandoc-3 pandoc=3
pypi_packages converters openpyxl matplotlib build 'setuptools>=70.1'
export PATH=$programs/pandoc-3/bin:$PATH CONVERTERS=$programs/converters MPLCONFIGDIR=$programs/converters/cache
"$CONVERTERS/bin/python" -c 'import matplotlib.pyplot'  # builds its list of fonts, once

gate "$here" --golden cheap --candidate dear
for located in 'Prices!B2 value' 'word/document.xml' 'pixels differ' 'page 1' 'prices.py'; do
    grep -qF "$located" "$report/report.md"
done
exits 0 shadow --data "$here" replay --golden "$report/recorded/golden" --candidate cheap --out "$report/again"
