//! The server's own pages: the audit log and the nodes.

use super::prelude::*;

pub fn routes() -> Router<App> {
    Router::new().route("/audit", get(audit)).route("/nodes", get(nodes))
}

#[derive(Template)]
#[template(path = "audit.html")]
struct Audit<'a> {
    visit: &'a Visit,
    page: Page<AuditView>,
}

async fn audit(visit: Visit) -> Shown {
    show(Audit {
        visit: &visit,
        page: visit.engine.audit_log(&visit.caller, &visit.paging()).await?,
    })
}

#[derive(Template)]
#[template(path = "nodes.html")]
struct Nodes<'a> {
    visit: &'a Visit,
    page: Page<NodeView>,
}

async fn nodes(visit: Visit) -> Shown {
    show(Nodes { visit: &visit, page: visit.engine.nodes(&visit.caller, &visit.paging()).await? })
}
