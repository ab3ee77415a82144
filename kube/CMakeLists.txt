rouse_folder(kube
  PUBLIC rouse_base
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::yaml_cpp OpenSSL::Crypto)
