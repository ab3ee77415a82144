rouse_folder(app PUBLIC rouse_proxy PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json OpenSSL::Crypto)
