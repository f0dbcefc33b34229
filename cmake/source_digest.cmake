# Writes OUTPUT, a C file with a digest of FILES. Machines work together only where it is the same.
set(digests "")
foreach(path IN LISTS FILES)
    file(SHA256 "${path}" digest)
    string(APPEND digests ${digest})
endforeach()
string(SHA256 digest "${digests}")
string(SUBSTRING ${digest} 0 12 digest)
file(WRITE "${OUTPUT}" "const char source_digest[] = \"${digest}\";\n")
