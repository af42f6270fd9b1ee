# Writes FILES, which are relative to ROOT, to the C file OUTPUT as embedded_files[].
set(source "#include \"device/kernel_source.h\"\n\nconst embedded_file embedded_files[] = {\n")
foreach(path IN LISTS FILES)
  file(READ ${ROOT}/${path} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND source "{\"${path}\", \"${bytes}\"},\n")
endforeach()
list(LENGTH FILES count)
file(WRITE ${OUTPUT} "${source}};\nconst int embedded_file_count = ${count};\n")
