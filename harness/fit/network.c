#include "harness/fit/network.h"

#include "harness/fit/scaler.h"
#include "models/encode/cascade.h"

#include <math.h>
#include <stdlib.h>

enum {
    BATCH = 128,
    EPOCHS = 10,
    LEAST_STEPS = 200,
};

#define PEAK_RATE 1e-3
#define WARMING 0.3 /* the share of steps over which the rate rises; it then falls as a cosine */
#define DECAY 3.0

typedef struct {
    float gradient_mean, square_mean;
} adam_moments;

typedef struct {
    ridge_readout *readout;
    size_t size;
    float *gradient;
    adam_moments *moments;
} trained_layer;

typedef struct {
    const training_set *data;
    ridge_exit *network;
    trained_layer hidden, output;
    unsigned short random[3]; /* for erand48(), whose sequence POSIX fixes */
    size_t *order, n_rows;    /* the rows to learn from */
} trainer;

static bool open_layer(trained_layer *out, ridge_readout *readout, size_t inputs, size_t outputs,
                       unsigned short random[3])
{
    const size_t size = outputs * (inputs + 1);
    *readout = (ridge_readout){inputs, outputs, calloc(size, sizeof(float))};
    *out = (trained_layer){readout, size, calloc(size, sizeof(float)), calloc(size, sizeof(adam_moments))};
    for (size_t i = 0; readout->weights && i < size; i++)
        readout->weights[i] = (float)((2 * erand48(random) - 1) / sqrt((double)inputs));
    return readout->weights && out->gradient && out->moments;
}

static void add_gradient(const trained_layer *layer, size_t output, float error, const float *inputs)
{
    const size_t count = layer->readout->inputs;
    float *row = layer->gradient + output * (count + 1);
    floats_add_scaled(row, error, inputs, count);
    row[count] += error;
}

static void propagate(const trainer *t, float *logits, size_t row)
{
    const size_t classes = t->data->classes;
    const float *features = t->data->features + row * t->data->inputs;
    float units[RIDGE_EXIT_UNITS], errors[RIDGE_EXIT_UNITS] = {0};
    ridge_exit_apply(logits, units, t->network, features);
    const double log_sum = logistic_log_sum(logits, classes, 1);
    for (size_t c = 0; c < classes; c++) {
        const float error = (float)(exp(logits[c] - log_sum) - t->data->targets[row * classes + c]) / BATCH;
        add_gradient(&t->output, c, error, units);
        floats_add_scaled(errors, error, t->network->readout.weights + c * (RIDGE_EXIT_UNITS + 1),
                          RIDGE_EXIT_UNITS);
    }
    for (size_t unit = 0; unit < RIDGE_EXIT_UNITS; unit++)
        if (units[unit] > 0)
            add_gradient(&t->hidden, unit, errors[unit], features);
}

/* step counts from 1. */
static void update(const trained_layer *layer, double rate, size_t step)
{
    const float keep = (float)(1 - rate * DECAY);
    const float pace = (float)(rate * sqrt(1 - pow(0.999, (double)step)) / (1 - pow(0.9, (double)step)));
    for (size_t i = 0; i < layer->size; i++) {
        adam_moments *m = &layer->moments[i];
        const float gradient = layer->gradient[i] + 1e-15F; /* keeps an idle unit's moments from denormals */
        m->gradient_mean = 0.9F * m->gradient_mean + 0.1F * gradient;
        m->square_mean = 0.999F * m->square_mean + 0.001F * gradient * gradient;
        layer->readout->weights[i] =
            keep * layer->readout->weights[i] - pace * m->gradient_mean / (sqrtf(m->square_mean) + 1e-8F);
        layer->gradient[i] = 0;
    }
}

/* One step of a Fisher-Yates shuffle, so that each epoch takes every row once. */
static size_t draw_row(trainer *t, size_t drawn)
{
    const size_t at = drawn % t->n_rows, other = at + (size_t)(erand48(t->random) * (double)(t->n_rows - at));
    const size_t row = t->order[other];
    t->order[other] = t->order[at];
    return t->order[at] = row;
}

static void train(trainer *t, float *logits)
{
    const training_set *data = t->data;
    for (size_t row = 0; row < data->rows; row++)
        if (!data->held_out[row])
            t->order[t->n_rows++] = row;
    const size_t steps = t->n_rows ? ridge_max(EPOCHS * t->n_rows / BATCH, LEAST_STEPS) : 0;
    for (size_t step = 0; step < steps; step++) {
        for (size_t i = 0; i < BATCH; i++)
            propagate(t, logits, draw_row(t, step * BATCH + i));
        const double done = ((double)step + 0.5) / (double)steps;
        const double rate =
            PEAK_RATE *
            (done < WARMING ? done / WARMING : (1 + cos(M_PI * (done - WARMING) / (1 - WARMING))) / 2);
        update(&t->hidden, rate, step + 1);
        update(&t->output, rate, step + 1);
    }
    float units[RIDGE_EXIT_UNITS];
    for (size_t row = 0; row < data->rows; row++)
        if (data->held_out[row])
            ridge_exit_apply(logits + row * data->classes, units, t->network,
                             data->features + row * data->inputs);
}

ridge_status network_fit(ridge_exit *out, float *logits, const training_set *data, uint64_t seed,
                         ridge_error *err)
{
    trainer t = {.data = data,
                 .network = out,
                 .random = {(unsigned short)out->layers, (unsigned short)seed, (unsigned short)(seed >> 16)},
                 .order = calloc(data->rows, sizeof *t.order)};
    column_scale *columns = calloc(data->inputs, sizeof *columns);
    const bool whole = t.order && columns &&
                       open_layer(&t.hidden, &out->hidden, data->inputs, RIDGE_EXIT_UNITS, t.random) &&
                       open_layer(&t.output, &out->readout, RIDGE_EXIT_UNITS, data->classes, t.random);
    if (whole) {
        scaler_apply(columns, data->features, data->rows, data->inputs);
        train(&t, logits);
        scaler_fold(&out->hidden, columns);
    }
    free(t.hidden.gradient);
    free(t.hidden.moments);
    free(t.output.gradient);
    free(t.output.moments);
    free(t.order);
    free(columns);
    return whole ? RIDGE_OK : ridge_out_of_memory(err);
}
