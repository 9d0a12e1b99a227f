/* Each workload as one hand-written function, with its parameters as constants: the practical limit.
   Every function fills `out`, and returns the number of values in it. */
#include <math.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define EACH(i, n) for (int i = 0; i < (n); i++)

enum { WING_STATES = 40, GAIN = 39, RUNS = 1000, MOST_STEPS = 4000 };
static const double h = 1e-3;

typedef void Rates(int n, const double *restrict x, double *restrict dx, double p);

INLINE double clip(double value, double lower, double upper) {
  value = value > upper ? upper : value;
  return value < lower ? lower : value;
}

/* `work` has room for 5 n values. */
INLINE void rk4(Rates f, int n, double *restrict x, double *restrict work, double p) {
  double *k1 = work, *k2 = k1 + n, *k3 = k2 + n, *k4 = k3 + n, *stage = k4 + n;
  f(n, x, k1, p);
  EACH(i, n) stage[i] = x[i] + h / 2 * k1[i];
  f(n, stage, k2, p);
  EACH(i, n) stage[i] = x[i] + h / 2 * k2[i];
  f(n, stage, k3, p);
  EACH(i, n) stage[i] = x[i] + h * k3[i];
  f(n, stage, k4, p);
  EACH(i, n) x[i] += h / 6 * (k1[i] + k4[i] + 2 * (k2[i] + k3[i]));
}

/* One Dormand-Prince step from x and k[0] to `next` and k[6]. Returns the error, where 1 is the tolerance. */
INLINE double dopri(Rates f, int n, const double *x, double k[][n], double *next, double step, double rtol) {
  static const double a[6][6] = {{1 / 5.},
                                 {3 / 40., 9 / 40.},
                                 {44 / 45., -56 / 15., 32 / 9.},
                                 {19372 / 6561., -25360 / 2187., 64448 / 6561., -212 / 729.},
                                 {9017 / 3168., -355 / 33., 46732 / 5247., 49 / 176., -5103 / 18656.},
                                 {35 / 384., 0, 500 / 1113., 125 / 192., -2187 / 6784., 11 / 84.}};
  static const double e[7] = {71 / 57600., 0, -71 / 16695., 71 / 1920., -17253 / 339200., 22 / 525., -1 / 40.};
  EACH(s, 6) {
    EACH(i, n) next[i] = x[i];
    EACH(j, s + 1) EACH(i, n) next[i] += step * a[s][j] * k[j][i];
    f(n, next, k[s + 1], 0);
  }
  double squares = 0;
  EACH(i, n) {
    double error = 0, size = fabs(x[i]) > fabs(next[i]) ? fabs(x[i]) : fabs(next[i]);
    EACH(j, 7) error += e[j] * k[j][i];
    error *= step / (1e-9 + rtol * size);
    squares += error * error;
  }
  return sqrt(squares / n);
}

INLINE double growth(double error) { return clip(0.9 * pow(error + 1e-30, -0.2), 0.2, 10); }

INLINE void plant_rates(int n, const double *restrict x, double *restrict dx, double u) {
  dx[0] = x[1];
  dx[1] = u - (0.6 * x[1] + x[0]);
}

/* The states are the plant's two, the integral, the filter and, if there are five, the cost. */
INLINE void loop_rates(int n, const double *restrict x, double *restrict dx, double kp) {
  double error = 1 - x[0], slope = 100 * (error - x[3]);
  plant_rates(2, x, dx, clip(kp * error + x[2] + 0.1 * slope, -2, 2));
  dx[2] = error;
  dx[3] = slope;
  if (n == 5) dx[4] = error * error;
}

long pid(const double *unused, double *restrict out) {
  double x[4] = {0}, work[5 * 4];
  out[0] = 0;
  EACH(k, 20000) {
    rk4(loop_rates, 4, x, work, 2);
    out[k + 1] = x[0];
  }
  return 20001;
}

long multirate(const double *unused, double *restrict out) {
  double x[2] = {0}, work[5 * 2], integral = 0, *y = out;
  *y++ = 0;
  EACH(slow, 2000) {
    double reference = 1 + 0.5 * (1 - x[0]);
    EACH(fast, 10) {
      double error = reference - x[0];
      rk4(plant_rates, 2, x, work, 2 * error + integral);
      integral += h * error;
      *y++ = x[0];
    }
  }
  return y - out;
}

/* The runs are the inner loop, which the compiler turns into vector code. */
long batch(const double *restrict kp, double *restrict out) {
  double states[5][RUNS] = {0};
  EACH(k, 5000) EACH(run, RUNS) {
    double x[5], work[5 * 5];
    EACH(i, 5) x[i] = states[i][run];
    rk4(loop_rates, 5, x, work, kp[run]);
    EACH(i, 5) states[i][run] = x[i];
  }
  memcpy(out, states[4], sizeof states[4]);
  return RUNS;
}

/* The states are the plant's three, 4 by 9 fuzzy parameters, and the gain estimate. */
static inline void wing_rates(int n, const double *restrict x, double *restrict dx, double unused) {
  double roll = x[0], rate = x[1], aileron = x[2], by_roll[3], by_rate[3], roll_sum = 0, rate_sum = 0, drift = 0;
  double acceleration = -0.0148927 * roll + 0.0415424 * rate + 0.01668756 * rate * rate * rate +
                        (0.08578836 * rate - 0.06578382 * roll) * roll * rate + 1.5 * aileron;
  double surface = -(acceleration + 20 * rate + 100 * roll), nu = 2 * surface - 20 * acceleration - 100 * rate;
  EACH(i, 3) {
    double centre = 2 * i - 2;
    roll_sum += by_roll[i] = exp(-(roll - centre) * (roll - centre) / 8);
    rate_sum += by_rate[i] = exp(-(rate - centre) * (rate - centre) / 8);
  }
  double share = 1 / (roll_sum * rate_sum);
  EACH(rule, 9) {
    double strength = by_roll[rule / 3] * by_rate[rule % 3] * share, learning = -2 * surface * strength;
    const double *theta = x + 3 + rule;
    drift += strength * (theta[0] + theta[9] * roll + theta[18] * rate + theta[27] * aileron);
    dx[3 + rule] = learning;
    dx[12 + rule] = learning * roll;
    dx[21 + rule] = learning * rate;
    dx[30 + rule] = learning * aileron;
  }
  double u = (nu - drift) / clip(x[GAIN], 10, 40), push = -2 * surface * u;
  dx[0] = rate;
  dx[1] = acceleration;
  dx[2] = 15 * (u + 0.001 * clip(100 * surface, -1, 1) - aileron);
  dx[GAIN] = (push < 0 ? x[GAIN] <= 10 : x[GAIN] >= 40) ? 0 : push;
}

long wingrock(const double *unused, double *restrict out) {
  double x[WING_STATES] = {0.4, [GAIN] = 20}, work[5 * WING_STATES];
  EACH(i, 3) out[i] = x[i];
  EACH(k, 10000) {
    rk4(wing_rates, WING_STATES, x, work, 0);
    x[GAIN] = clip(x[GAIN], 10, 40);
    EACH(i, 3) out[3 * (k + 1) + i] = x[i];
  }
  return 3 * 10001;
}

long wingrock_rk45(const double *unused, double *restrict out) {
  double x[WING_STATES] = {0.4, [GAIN] = 20}, k[7][WING_STATES], next[WING_STATES], t = 0, step = 1e-4;
  long rows = 0;
  wing_rates(WING_STATES, x, k[0], 0);
  while (t < 10 && rows < MOST_STEPS) {
    step = clip(step, 0, 10 - t);
    double error = dopri(wing_rates, WING_STATES, x, k, next, step, 1e-6);
    if (error <= 1) {
      t += step;
      memcpy(x, next, sizeof x);
      memcpy(k[0], k[6], sizeof x);
      x[GAIN] = clip(x[GAIN], 10, 40);
      memcpy(out + 3 * rows++, x, 3 * sizeof *x);
    }
    step *= growth(error);
  }
  return 3 * rows;
}

static inline void chain_rates(int n, const double *restrict x, double *restrict dx, double unused) {
  dx[0] = 10 * (1 - x[0]);
  EACH(i, n - 1) dx[i + 1] = 10 * (tanh(x[i]) - x[i + 1]);
}

INLINE long chain(int n, const double *restrict start, double *restrict out) {
  double x[n], work[5 * n];
  memcpy(x, start, sizeof x);
  EACH(k, 1001) {
    if (k) rk4(chain_rates, n, x, work, 0);
    out[2 * k] = tanh(x[9]);
    out[2 * k + 1] = tanh(x[n - 1]);
  }
  return 2 * 1001;
}

long chain100(const double *start, double *out) { return chain(100, start, out); }
long chain1000(const double *start, double *out) { return chain(1000, start, out); }

INLINE void ball_rates(int n, const double *restrict x, double *restrict dx, double unused) {
  dx[0] = x[1];
  dx[1] = -9.81;
}

/* The cubic through two ends and their slopes, at the fraction s of a step. */
INLINE double hermite(double from, double to, double rise_from, double rise_to, double s) {
  return from + s * (to - from) + s * (1 - s) * ((1 - s) * (rise_from - (to - from)) - s * (rise_to - (to - from)));
}

long ball(const double *unused, double *restrict out) {
  double x[2] = {10, 0}, k[7][2], next[2], t = 0, step = 1e-4;
  long bounces = 0;
  while (t < 10 && bounces < MOST_STEPS) {
    step = clip(step, 0, 10 - t);
    ball_rates(2, x, k[0], 0);
    double error = dopri(ball_rates, 2, x, k, next, step, 1e-8);
    if (error <= 1 && next[0] < 0) {
      double s = 0;
      for (double half = 0.5; half > 1e-15; half /= 2)
        if (hermite(x[0], next[0], step * k[0][0], step * k[6][0], s + half) > 0) s += half;
      out[bounces++] = t += s * step;
      x[0] = 0;
      x[1] = -0.8 * hermite(x[1], next[1], step * k[0][1], step * k[6][1], s);
    } else if (error <= 1) {
      t += step;
      memcpy(x, next, sizeof x);
    }
    step *= growth(error);
  }
  return bounces;
}
