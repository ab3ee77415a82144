rouse_folder(certs PUBLIC rouse_config OpenSSL::SSL PRIVATE nlohmann_json::nlohmann_json)
