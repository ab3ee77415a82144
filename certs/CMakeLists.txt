rouse_folder(certs PUBLIC rouse_config OpenSSL::SSL)
