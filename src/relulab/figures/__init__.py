"""The theme and the plots that studies share. They draw stored results and never solve or train."""
