rouse_folder(proxy
  PUBLIC rouse_activator rouse_certs llhttp::llhttp
  PRIVATE PkgConfig::nghttp2 OpenSSL::SSL)
