import_deps = [schema_dep, json_dep, zlib_dep, zstd_dep]
import_lib = static_library(
  'import',
  files('apis.c', 'chrome.c', 'convert.c', 'copy.c', 'events.c', 'frames.c', 'import.c',
        'kineto_events.c', 'kineto_header.c', 'link.c', 'merge.c', 'nsys.c', 'nsys_target.c',
        'objects.c', 'origin.c', 'plain.c', 'recording.c', 'scanner.c', 'select.c', 'source.c',
        'spill.c', 'write.c'),
  dependencies: import_deps)
import_dep = declare_dependency(link_with: import_lib, dependencies: import_deps)
command_deps += import_dep
