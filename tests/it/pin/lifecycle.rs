//! Updating, undoing and losing a pin, also while it is in use.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::mpsc::channel;

use serde_json::{Value, json};

use super::packages::{is_pinned, npx, one_run, runs, with_npm};
use crate::harness::http::{Http, Reply};
use crate::harness::mcp::{Mcp, ends};
use crate::harness::{Home, MCPSEL};

fn start(home: &Home) -> Value {
    home.start(home.claude("+a").entry("a")).succeeds();
    one_run(home)
}

fn copies(home: &Home) -> Vec<PathBuf> {
    let files = walkdir::WalkDir::new(home.path(".local/share/mcpsel/pins")).min_depth(2).max_depth(2);
    files.into_iter().flatten().map(walkdir::DirEntry::into_path).filter(|path| path.is_dir()).collect()
}

#[test]
fn only_update_moves_a_pin_and_a_running_server_keeps_its_files() {
    with_npm(|home, registry| {
        home.run("pin").succeeds();
        let launched_earlier = home.claude("+a").entry("a").clone();
        let running = Mcp::spawn(home.command_of(&launched_earlier)).opened();
        let (old, pid) = (one_run(&home), running.child.id());
        let old = Path::new(old["file"].as_str().unwrap());

        registry.publish(&home, "tool", "1.1.0", json!({}));
        assert_eq!(home.run("pin").succeeds().stdout, "✓  a: already pinned at 1.0.0\n");
        let updated = home.run("pin --update").succeeds().says(&["a running server still uses the old copy"]);
        assert_eq!(updated.stdout, "✓  a: updated from 1.0.0 to 1.1.0\n");
        home.start(&launched_earlier).succeeds();
        assert_eq!(one_run(&home)["version"], "1.1.0");

        assert_eq!(home.run("pin --undo a").succeeds().stdout, "✓  a: no longer pinned\n");
        assert!(old.exists());
        home.start(&launched_earlier).succeeds();
        assert!(!is_pinned(&one_run(&home)));
        assert_eq!(home.claude("+a").entry("a")["command"], "npx");

        running.close();
        ends(pid);
        assert_eq!(home.run("pin --undo").succeeds().stdout, "removed 0 pins\n");
        assert_eq!(copies(&home), Vec::<PathBuf>::new());
    });
}

#[test]
fn a_failed_or_killed_update_leaves_the_old_pin() {
    with_npm(|home, registry| {
        home.run("pin").succeeds();
        registry.empty();
        home.run("pin --update").fails(1, &["npm could not install it", "it stays pinned at 1.0.0"]);
        assert_eq!(copies(&home).len(), 1);

        let ((asked, is_asked), (release, released)) = (channel(), channel::<()>());
        let stalled = Http::serve(move |_, _| {
            let _ = (asked.send(()), released.recv());
            Reply::status(404)
        });
        home.write(".npmrc", format!("registry={}\n", stalled.url));
        let mut update = home.command(MCPSEL);
        std::os::unix::process::CommandExt::process_group(&mut update, 0);
        let mut update = update.args(["pin", "--update"]).stderr(Stdio::null()).spawn().unwrap();
        is_asked.recv().unwrap();
        // A launch does not wait for the install.
        assert!(is_pinned(&start(&home)));
        let group = rustix::process::Pid::from_child(&update);
        rustix::process::kill_process_group(group, rustix::process::Signal::KILL).unwrap();
        update.wait().unwrap();
        drop(release);

        assert!(is_pinned(&start(&home)));
        assert_eq!(home.run("pin").succeeds().stdout, "✓  a: already pinned at 1.0.0\n");
        assert_eq!(copies(&home).len(), 1);
    });
}

#[test]
fn two_pins_at_once_install_once_and_launches_during_an_update_all_start() {
    with_npm(|home, _| {
        let mut said: Vec<_> = std::thread::scope(|scope| {
            [(); 2]
                .map(|()| scope.spawn(|| home.run("pin").succeeds().stdout))
                .map(|pin| pin.join().unwrap())
                .into()
        });
        said.sort();
        assert_eq!(said, ["✓  a: already pinned at 1.0.0\n", "✓  a: pinned at 1.0.0\n"]);

        let entry = home.claude("+a").entry("a").clone();
        std::thread::scope(|scope| {
            let update = scope.spawn(|| home.run("pin --update").succeeds());
            while !update.is_finished() {
                let launches = [(); 6].map(|()| scope.spawn(|| home.start(&entry).succeeds()));
                launches.into_iter().for_each(|launch| assert_eq!(launch.join().unwrap().stderr, ""));
            }
        });
        let runs = runs(&home);
        assert!(runs.len() >= 6 && runs.iter().all(is_pinned));
    });
}

#[test]
fn a_pin_outlives_the_caches_and_a_deleted_copy_gives_way_to_npx() {
    with_npm(|home, _| {
        home.run("pin").succeeds();
        [".npm", ".cache"].iter().for_each(|cache| drop(std::fs::remove_dir_all(home.path(cache))));
        assert!(is_pinned(&start(&home)));

        std::fs::remove_dir_all(&copies(&home)[0]).unwrap();
        let note = "mcpsel: the pin of `a` is not used, because its files are gone; \
            npx starts it until you run `mcpsel pin` again\n";
        assert_eq!(home.run("run claude +a").succeeds().stderr, note);
        home.start(home.call().entry("a")).succeeds();
        assert!(!is_pinned(&one_run(&home)));
        home.run("++").succeeds().says(&["broken"]);
        assert_eq!(home.run("pin").succeeds().stdout, "✓  a: installed 1.0.0 again\n");
        assert!(is_pinned(&start(&home)));
    });
}

#[test]
fn a_pin_lapses_with_its_command_and_pinning_again_deletes_the_old_copy() {
    with_npm(|home, _| {
        home.run("pin").succeeds();
        home.servers(json!({ "a": npx(&["-y", "tool@1.0.0"]) }));
        assert_eq!(home.claude("+a").entry("a")["command"], "npx");
        assert_eq!(home.run("pin --update").succeeds().stdout, "✓  a: pinned at 1.0.0\n");
        assert_eq!(copies(&home).len(), 1);

        home.run("rename a b").succeeds();
        assert_eq!(home.listed("")[0]["pinned"], "1.0.0");
    });
}
