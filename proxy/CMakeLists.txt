rouse_folder(proxy PUBLIC rouse_activator llhttp::llhttp)
