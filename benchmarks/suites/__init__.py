"""One module a suite. Each has ``run(options)``, which yields the rows of one table, and its docstring is the title."""
