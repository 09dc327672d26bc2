"""Every file that comes in or goes out: models, readers, writers and the data folder's layout."""
