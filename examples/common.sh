# Shared by each example's run.sh. Real programs are installed once, under .programs/.
set -euo pipefail
examples=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
programs=${SHADOW_PROGRAMS:-$examples/../.programs}
mkdir -p "$programs"
programs=$(cd "$programs" && pwd)
[ -x "$examples/../.venv/bin/shadow" ] && PATH=$examples/../.venv/bin:$PATH
report=$(dirname "$examples")/.shadow/$(basename "$(dirname "$(realpath "$0")")")

need() {
    command -v "$1" >/dev/null || { echo "This example needs $1 on PATH." >&2; exit 3; }
}

# conda_package NAME SPEC...: installs from conda-forge into $programs/NAME.
conda_package() {
    local name=$1
    shift
    [ -e "$programs/$name/.complete" ] && return
    need micromamba
    rm -rf "${programs:?}/$name"
    micromamba create --quiet --yes --prefix "$programs/$name" --channel conda-forge "$@" >&2
    touch "$programs/$name/.complete"
}

# debian_package NAME PACKAGE...: unpacks Debian's packages into $programs/NAME, without installing them.
debian_package() {
    local name=$1
    shift
    [ -e "$programs/$name/.complete" ] && return
    need apt-get
    rm -rf "${programs:?}/$name"
    mkdir -p "$programs/$name"
    (cd "$programs/$name" && apt-get download -qq "$@" && for deb in ./*.deb; do dpkg -x "$deb" .; done) >&2
    touch "$programs/$name/.complete"
}

# debian_source NAME PACKAGE [SUITE]: unpacks the upstream source of Debian's package into $programs/NAME.
debian_source() {
    local folder=$programs/$1
    [ -e "$folder/.complete" ] && return
    need apt-get
    rm -rf "$folder"
    mkdir -p "$folder"/.apt/{parts,lists/partial}
    # The system's own list may name no sources, and only root could add them.
    sed '/^$/q; s/^Types:.*/Types: deb-src/' /etc/apt/sources.list.d/debian.sources >"$folder/.apt/parts/own.sources"
    [ -z "${3:-}" ] || sed -i "s/^Suites:.*/Suites: $3/" "$folder/.apt/parts/own.sources"
    local apt=(apt-get -qq -o Dir::Etc::sourcelist=/dev/null -o "Dir::Etc::sourceparts=$folder/.apt/parts"
        -o "Dir::State::lists=$folder/.apt/lists" -o "Dir::Cache=$folder/.apt")
    (cd "$folder/.apt" && "${apt[@]}" update && "${apt[@]}" source --download-only "$2") >&2
    tar -xf "$folder"/.apt/*.orig.tar.?z -C "$folder" --strip-components=1
    rm -rf "$folder/.apt"
    touch "$folder/.complete"
}

# pypi_packages NAME REQUIREMENT...: installs from PyPI into a venv at $programs/NAME.
pypi_packages() {
    local venv=$programs/$1
    shift
    [ "$(cat "$venv/.complete" 2>/dev/null)" = "$*" ] && return
    python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check "$@" >&2
    echo "$*" >"$venv/.complete"
}

# exits CODE COMMAND...: runs a command, which must end with this exit code.
exits() {
    local expected=$1 code=0
    shift
    "$@" || code=$?
    [ "$code" = "$expected" ] || { echo "Expected exit $expected, got $code: $*" >&2; exit 2; }
}

# gate DATA ARGS...: replays, and holds the verdicts to DATA/truth.json. Real upgrades differ, so FAIL is expected.
gate() {
    local data=$1
    shift
    shadow --data "$data" replay --out "$report" "$@" || [ $? = 2 ]
    python3 "$examples/check_truth.py" "$data/truth.json" "$report/report.json"
}

# prove DATA ARGS...: shows that each cell of the golden that `gate` recorded can go red.
prove() {
    local data=$1
    shift
    shadow --data "$data" mutate --no-ledger --golden "$report/recorded/golden" --out "$report/mutation" "$@"
}
