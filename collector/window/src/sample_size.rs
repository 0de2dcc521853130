//! How many pods one second's figure rests on.

/// Knative's constant for 95 % confidence that the mean is within half a standard deviation.
const CONFIDENCE: f64 = 15.3664;

/// How many of `pods` to ask: all of 4, 7 of 10, 14 of 100, and never more than 16.
#[doc(hidden)]
pub fn sample_size(pods: usize) -> usize {
    if pods <= 3 {
        return pods;
    }
    let pods = pods as f64;
    (pods * CONFIDENCE / (pods + CONFIDENCE - 1.0)).ceil() as usize
}

#[cfg(test)]
mod tests {
    #[test]
    fn sample_sizes_are_knatives() {
        assert_eq!([0, 3, 4, 5, 10, 100, 100_000].map(super::sample_size), [0, 3, 4, 4, 7, 14, 16]);
    }
}
