mlird_add_folders()
