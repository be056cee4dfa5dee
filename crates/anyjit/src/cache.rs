//! The cache on disk. Each file is an image with the latest few artefacts of one job and one source text.
//! Any trouble with it only costs a compile.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyjit_front::{Question, World};

use crate::record::digest;
use crate::system::{create_private_folder, is_private};
use crate::{Artefact, Cpu, Digest, Image, ImageEntry, Job, Lookup, Privacy, Recorded};

const EXTENSION: &str = "anyjit";
const KEY_DIGITS: usize = 32;
/// One job and text can have several artefacts, as closures over different values do.
const MAX_VARIANTS: usize = 16;
/// A hit marks its file as used, but not more often than this.
const TOUCH_PERIOD: Duration = Duration::from_secs(3600);

pub struct Cache {
    pub folder: PathBuf,
    pub max_bytes: u64,
    pub release: Digest,
}

impl Cache {
    pub fn find(&self, world: &mut dyn World, job: &Job) -> Option<(Artefact, Recorded)> {
        let path = self.path(world, job);
        let metadata = fs::metadata(&path).ok()?;
        if !is_private(&self.folder) || !is_private(&path) {
            return None;
        }
        let Lookup::Found(found) = Image::read(&path).ok()?.find(world, job, self.release) else {
            return None;
        };
        if metadata.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > TOUCH_PERIOD)) {
            let _ =
                File::options().write(true).open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        }
        Some(*found)
    }

    pub fn store(&self, world: &mut dyn World, job: &Job, recorded: &Recorded) {
        if create_private_folder(&self.folder).is_err() || !is_private(&self.folder) {
            return;
        }
        let path = self.path(world, job);
        let mut image = Image::read(&path).ok().filter(|_| is_private(&path)).unwrap_or_default();
        image.entries.insert(0, ImageEntry::new(job, recorded, self.release, Cpu::this()));
        image.entries.truncate(MAX_VARIANTS);
        if image.write(&path, Privacy::Private).is_ok() {
            self.trim(self.max_bytes);
        }
    }

    /// The cache's files with their sizes, least recently used first.
    pub fn files(&self) -> Vec<(PathBuf, u64)> {
        let is_ours = |entry: &fs::DirEntry| entry.file_name().to_str().is_some_and(is_cache_file);
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten().filter(is_ours);
        let mut files: Vec<_> =
            entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?))).collect();
        files.sort_by_key(|(_, metadata)| metadata.modified().ok());
        files.into_iter().map(|(path, metadata)| (path, metadata.len())).collect()
    }

    pub fn trim(&self, max_bytes: u64) {
        let files = self.files();
        let mut total: u64 = files.iter().map(|(_, bytes)| bytes).sum();
        for (path, bytes) in files {
            if total > max_bytes || max_bytes == 0 {
                let _ = fs::remove_file(path);
                total -= bytes;
            }
        }
    }

    fn path(&self, world: &mut dyn World, job: &Job) -> PathBuf {
        let text = match world.ask(&Question::Definition(job.request.function.clone())) {
            anyjit_front::Answer::Definition(definition) => digest(&definition.source),
            _ => Digest::default(),
        };
        let key = blake3::Hash::from(digest(&(job.digest(), text, self.release, Cpu::this())));
        self.folder.join(file_name(&key.to_hex()[..KEY_DIGITS]))
    }
}

/// The key, and then a checksum of it, which tells the cache's files from any others in the folder.
fn file_name(key: &str) -> String {
    format!("{key}-{}.{EXTENSION}", &blake3::hash(key.as_bytes()).to_hex()[..8])
}

/// Whether the cache made this name, for an entry or for one whose writing was cut short.
fn is_cache_file(name: &str) -> bool {
    let Some(key) = name.get(..KEY_DIGITS) else { return false };
    name.strip_prefix(&file_name(key)).is_some_and(|rest| rest.is_empty() || rest.ends_with(".part"))
}
