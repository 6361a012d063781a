//! A target's own interface: its web app, and the browser that its rows share.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde_json::json;
use tokio::sync::OnceCell;

use super::{bundle, tree::Tree};
use crate::{
    Error, Result,
    browser::{Browser, Bundled},
    driver::page::BUNDLE,
    error::Context,
    probe::Watch,
};

#[derive(Default)]
pub struct Interface {
    /// The user's command that sets a checkout up, if a copy of this one may be built with it.
    pub(super) prepare: Option<String>,
    /// That copy, if the checkout's own web app will not do.
    built: OnceCell<Result<Option<Arc<Tree>>>>,
    browser: OnceCell<Result<Arc<Browser>>>,
}

impl fmt::Debug for Interface {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.prepare.fmt(f)
    }
}

impl Interface {
    pub(super) fn new(prepare: Option<String>) -> Arc<Self> {
        Arc::new(Self { prepare, ..Self::default() })
    }

    pub(super) async fn browser(&self, binary: &Path, node: Option<PathBuf>) -> Result<Arc<Browser>> {
        let start = async || {
            let node =
                node.ok_or_else(|| Error::Harness("a browser step needs Node, and there is none on PATH".into()))?;
            Browser::start(binary, &node).await.map(Arc::new)
        };
        self.browser.get_or_init(start).await.clone()
    }

    /// Returns once no process of its browser is left.
    pub async fn close(&self) {
        if let Some(Ok(browser)) = self.browser.get() {
            browser.close().await;
        }
    }

    /// The web app that is built from the source in `root`, which the user calls `name`.
    pub(super) async fn bundle(&self, name: String, root: PathBuf, watch: &Watch) -> Result<Bundled> {
        let (checkout, prepare) = (root.clone(), self.prepare.clone());
        let build = async || {
            tokio::task::spawn_blocking(move || built(&name, &checkout, prepare)).await.cannot("build the web app")?
        };
        let tree = self.built.get_or_init(build).await.clone()?;
        let own = tree.as_ref().map_or(&root, |tree| &tree.root);
        let firsts = watch.files.iter().scan(0, |next, file| Some(std::mem::replace(next, *next + file.offsets.len())));
        let watched = watch.files.iter().zip(firsts).enumerate().map(|(number, (file, first))| {
            let path = own.join(file.path.strip_prefix(&root).unwrap_or(&file.path));
            json!({"path": path, "offsets": file.offsets, "number": number, "first": first})
        });
        Ok(Bundled { folder: own.join(BUNDLE), is_apart: tree.is_some(), watched: watched.collect() })
    }
}

fn built(name: &str, root: &Path, prepare: Option<String>) -> Result<Option<Arc<Tree>>> {
    let refuse = |whose: &str, flaw: String| {
        let advice =
            "Give --prepare a command that installs a checkout and builds its web app, or build a checkout's own";
        Error::Target(format!("{whose} {flaw}. {advice}"))
    };
    match (bundle::flaw(root), prepare) {
        (None, _) => Ok(None),
        (Some(flaw), None) => Err(refuse(&format!("the target {name}"), flaw)),
        (Some(_), Some(command)) => {
            let tree = Tree::of_working_tree(root, &command)?;
            bundle::flaw(&tree.root)
                .map_or(Ok(Some(tree.into())), |flaw| Err(refuse(&format!("after --prepare, {name}"), flaw)))
        }
    }
}
