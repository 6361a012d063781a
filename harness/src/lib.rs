//! understudy's hub, T3 client, director, scenarios and reports.
