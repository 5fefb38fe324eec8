"""`shadow explore` and `shadow try`, run on small shell programs."""

USAGE = """
case $1 in --help) cat <<END
Usage: shout [OPTION]...
  -u, --upper   write in capitals
  -n, --number  number the lines
  -r, --reverse last line first
END
exit;; esac
"""
PROGRAM = (
    USAGE
    + """
case $1 in
-u|--upper) {upper};;
-n|--number) cat -n;;
-r|--reverse) {reverse};;
-*) echo "unknown option" >&2; exit 2;;
*) cat;;
esac
"""
)


def shout(project, name, upper="tr a-z A-Z", reverse="tac"):
    return project.program(name, PROGRAM.format(upper=upper, reverse=reverse))


def test_try_finds_a_change_with_nothing_written_and_keeps_a_gate(project):
    old, new = shout(project, "old"), shout(project, "new", upper="tr b-z B-Z")
    project.shadow("try", old, new, "--runs", 60, "--keep", "gate").exits(2, "1 finding;", "shadow replay --data gate")
    [finding] = project.report()["groups"]
    [cell] = (each for each in project.report()["cells"] if each["verdict"] == "FAIL")
    assert finding["cells"] == [cell["id"]] and cell["id"].startswith("explored|u")
    project.shadow("replay", "--data", "gate", "--candidate", new).exits(2)
    project.shadow("replay", "--data", "gate", "--candidate", shout(project, "mended")).exits(0)
