//! The records of YARN's API: resources, requests, ids, containers and reports.
