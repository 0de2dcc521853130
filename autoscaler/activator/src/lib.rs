//! The proxy that holds requests until a pod is ready.
