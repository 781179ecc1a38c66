"""The built-in plugins, each a module loaded by entry point, and optional ones."""
