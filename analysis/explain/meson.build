explain_lib = static_library(
  'explain',
  files('activities.c', 'causes.c', 'derived.c', 'devices.c', 'launches.c', 'legs.c', 'path.c',
        'process_focus.c', 'relations.c', 'steps.c', 'totals.c', 'views.c', 'walk.c'),
  dependencies: context_dep)
explain_dep = declare_dependency(link_with: explain_lib, dependencies: context_dep)
