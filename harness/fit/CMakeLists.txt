target_sources(ridge_harness PRIVATE curve.c exits.c features.c fit.c head.c lbfgs.c logistic.c measure.c network.c
    scaler.c splices.c texts.c thresholds.c)
