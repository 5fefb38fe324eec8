"""The shipped cell drivers. They import `shadow_oracle.driver` and nothing else of the tool."""

SHIPPED = ("exec", "script", "http", "concurrent", "boot", "ws", "tcp", "tty", "rig", "wasm", "corpus", "check")
FOR_PLANES = "rig"  # the driver of a cell that has a `plane` and no driver's block
