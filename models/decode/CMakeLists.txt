target_sources(ridge_models PRIVATE chat.c chat_formats.c draft.c sampling.c scheduler.c step.c)
