//! Chooses which containers to preempt from a snapshot of queues, and says why.
