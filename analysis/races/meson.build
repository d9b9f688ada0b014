# They are part of the analysis context's library, since an analysis owns what they find.
race_sources = files('accesses.c', 'completion.c', 'conflicts.c', 'footprint.c', 'races.c',
                     'removal.c')
