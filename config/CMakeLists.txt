rouse_folder(config PUBLIC rouse_base PRIVATE PkgConfig::yaml_cpp)
