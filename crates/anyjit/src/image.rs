//! Images: artefacts that were compiled ahead of time.
//!
//! The layout of [`Image`] is part of the stored format. What is inside `recorded` is not: it is read only
//! by the release that wrote it.

use std::path::Path;

use anyjit_front::World;
use serde::{Deserialize, Serialize};

use crate::{Artefact, Cpu, Digest, Job, Privacy, ReadError, Recorded, envelope};

#[derive(Default, Serialize, Deserialize)]
pub struct Image {
    pub entries: Vec<ImageEntry>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ImageEntry {
    /// With its module in front.
    pub function: String,
    release: Digest,
    cpu: Cpu,
    job: Digest,
    recorded: Vec<u8>,
}

pub enum Lookup {
    Found(Box<(Artefact, Recorded)>),
    /// There is an entry, but it does not fit this.
    Stale(&'static str),
    Absent,
}

impl ImageEntry {
    pub fn new(job: &Job, recorded: &Recorded, release: Digest, cpu: Cpu) -> Self {
        let recorded = postcard::to_stdvec(recorded).expect("plain data can be serialised");
        Self { function: job.request.function.name.to_string(), release, cpu, job: job.digest(), recorded }
    }

    fn replay(&self, world: &mut dyn World, job: &Job) -> Option<(Artefact, Recorded)> {
        let recorded: Recorded = postcard::from_bytes(&self.recorded).ok()?;
        Some((recorded.replay(world, job)?, recorded))
    }
}

impl Image {
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        postcard::from_bytes(&envelope::read(path)?).map_err(|_| ReadError::Damaged)
    }

    pub fn write(&self, path: &Path, privacy: Privacy) -> std::io::Result<()> {
        envelope::write(path, &postcard::to_stdvec(self).expect("plain data can be serialised"), privacy)
    }

    pub fn find(&self, world: &mut dyn World, job: &Job, release: Digest) -> Lookup {
        let digest = job.digest();
        let mut lookup = Lookup::Absent;
        for entry in self.entries.iter().filter(|entry| entry.function == *job.request.function.name) {
            if entry.release != release {
                lookup = Lookup::Stale("this release of anyjit on this platform");
            } else if entry.job != digest {
                continue;
            } else if !entry.cpu.is_here() {
                lookup = Lookup::Stale("this CPU");
            } else if let Some(found) = entry.replay(world, job) {
                return Lookup::Found(Box::new(found));
            } else {
                lookup = Lookup::Stale("the source, a constant or an override that it was built from");
            }
        }
        lookup
    }
}
