//! Drawing lots.

use fastrand::Rng;

/// The source of chance for walk number `index`.
pub fn of_walk(seed: u64, index: u64) -> Rng {
    Rng::with_seed(Rng::with_seed(seed).u64(..).wrapping_add(index.wrapping_mul(0x9e37_79b9_7f4a_7c15)))
}

/// The place of one of `weights`, each as likely as it is large.
pub fn weighted(random: &mut Rng, weights: impl Iterator<Item = f64> + Clone) -> Option<usize> {
    let mut left = random.f64() * weights.clone().sum::<f64>();
    let last = weights.clone().count().checked_sub(1)?;
    let mut passed = weights.map(|weight| {
        left -= weight;
        left < 0.0
    });
    Some(passed.position(|is_passed| is_passed).unwrap_or(last))
}

/// Takes up to `count` of `all`, each as likely as its `weight` is large.
pub fn drawn<T>(random: &mut Rng, mut all: Vec<T>, count: usize, weight: impl Fn(&T) -> f64) -> Vec<T> {
    (0..count).map_while(|_| weighted(random, all.iter().map(&weight)).map(|place| all.swap_remove(place))).collect()
}
