from onward.index.maintenance import every_project as every_project  # FORWARD
