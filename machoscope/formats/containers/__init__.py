"""What images come wrapped in: fat files, static archives, folders, zips, tars and text stubs."""
