explain_lib = static_library(
  'explain', files('causes.c', 'derived.c', 'relations.c', 'steps.c', 'totals.c', 'walk.c'),
  dependencies: context_dep)
explain_dep = declare_dependency(link_with: explain_lib, dependencies: context_dep)
