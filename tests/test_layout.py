"""import-linter holds the packages to their layers. This holds the files inside them."""

import graphlib

import grimp


def test_no_files_import_each_other_in_a_circle():
    graph = grimp.build_graph("shadow_oracle", "shadow_drivers", cache_dir=None)
    # These two only name what they load on first use: the Python interface, and the command line.
    modules = graph.modules - {"shadow_oracle", "shadow_oracle.cli"}
    imports = {module: graph.find_modules_directly_imported_by(module) & modules for module in modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(modules) > 200
