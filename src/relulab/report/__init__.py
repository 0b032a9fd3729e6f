"""The offline HTML page that gathers the stored results of every study."""
