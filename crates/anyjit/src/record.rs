//! Records what a compile asked of Python, so that a later process can ask again instead of compiling.
//!
//! Objects have other identities there, so a record numbers them in the order that they appear in the
//! job and in the logged answers. A question about an object with no number came from the library, which
//! changes only with the release, and is not logged. The exception is whether the user has overridden a
//! function that the library calls; that function gets a number by being imported by name.

use anyjit_front::{Answer, LIBRARY, Object, Question, Reading, World};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{Artefact, Job};

pub type Digest = [u8; 32];

/// An artefact with numbered objects, and the answers that it depends on.
#[derive(Clone, Serialize, Deserialize)]
pub struct Recorded {
    log: Vec<(Question, Digest)>,
    artefact: Artefact,
}

pub(crate) fn digest(value: &impl Serialize) -> Digest {
    blake3::hash(&postcard::to_stdvec(value).expect("plain data can be serialised")).into()
}

#[derive(Default)]
struct Numbering {
    objects: Vec<Object>,
    numbers: FxHashMap<u32, u32>,
}

impl Numbering {
    /// The numbering that a job starts with, and the job in those numbers.
    fn of(job: &Job) -> (Self, Job) {
        let mut numbering = Self::default();
        let mut job = job.clone();
        numbering.number(&mut job.request.function);
        for form in &mut job.request.arguments {
            form.each_object(&mut |object| numbering.number(object));
        }
        (numbering, job)
    }

    fn number(&mut self, object: &mut Object) {
        object.id = *self.numbers.entry(object.id).or_insert_with(|| {
            self.objects.push(object.clone());
            self.objects.len() as u32 - 1
        });
    }

    /// Puts live objects in the place of numbered ones. Says whether every number was known.
    fn restore(&self, each_object: impl FnOnce(&mut dyn FnMut(&mut Object))) -> bool {
        let mut are_known = true;
        each_object(&mut |object| match self.objects.get(object.id as usize) {
            Some(live) => *object = live.clone(),
            None => are_known = false,
        });
        are_known
    }

    fn digest(&mut self, answer: &Answer) -> Digest {
        let mut answer = answer.clone();
        answer.each_object(&mut |object| self.number(object));
        digest(&answer)
    }
}

impl Job {
    /// The same in every process that asks for the same thing by the same names.
    pub fn digest(&self) -> Digest {
        digest(&Numbering::of(self).1)
    }
}

pub struct Recorder<'w> {
    world: &'w mut dyn World,
    answers: FxHashMap<Question, Answer>,
    /// The questions in the order in which they were first asked.
    asked: Vec<Question>,
    numbering: Numbering,
    log: Vec<(Question, Digest)>,
    /// Whether all that matters could be logged.
    is_complete: bool,
}

impl<'w> Recorder<'w> {
    pub fn new(world: &'w mut dyn World, job: &Job) -> Self {
        Self {
            world,
            answers: FxHashMap::default(),
            asked: Vec::new(),
            numbering: Numbering::of(job).0,
            log: Vec::new(),
            is_complete: true,
        }
    }

    pub fn finish(mut self, artefact: &Artefact) -> Option<Recorded> {
        for mut question in std::mem::take(&mut self.asked) {
            let answer = self.answers[&question].clone();
            if self.should_log(&mut question) {
                self.log.push((question, self.numbering.digest(&answer)));
            }
        }
        let mut artefact = artefact.clone();
        artefact.each_object(&mut |object| {
            self.is_complete &= self.name(object);
            self.numbering.number(object);
        });
        self.is_complete.then_some(Recorded { log: self.log, artefact })
    }

    /// Gives an object a number by importing it, if it has none and can be imported.
    fn name(&mut self, object: &Object) -> bool {
        if !self.numbering.numbers.contains_key(&object.id) {
            let question = Question::Import(object.name.clone());
            let answer = self.world.ask(&question);
            if matches!(answer, Answer::Constant(_)) {
                self.log.push((question, self.numbering.digest(&answer)));
            }
        }
        self.numbering.numbers.contains_key(&object.id)
    }

    fn is_wanted(&self, question: &Question) -> bool {
        let is_numbered = |object: &Object| self.numbering.numbers.contains_key(&object.id);
        match question {
            Question::Import(_) | Question::Overrides { library: true, .. } => false,
            Question::Overrides { callee, .. } => is_numbered(callee) || !callee.name.starts_with(LIBRARY),
            Question::Global(object, _)
            | Question::Attribute(object, _)
            | Question::Member(object, _)
            | Question::SpecialMethod(object, _)
            | Question::FieldDefault(object, _)
            | Question::Default(object, _)
            | Question::Use(object, _)
            | Question::Definition(object)
            | Question::Generate(object, ..) => is_numbered(object),
            Question::Read(_, question) => self.is_wanted(question),
            Question::OptionDefault(_) => true,
        }
    }

    fn should_log(&mut self, question: &mut Question) -> bool {
        let is_wanted = self.is_wanted(question);
        if is_wanted {
            question.each_object(&mut |object| {
                self.is_complete &= self.name(object);
                self.numbering.number(object);
            });
        }
        is_wanted
    }
}

impl World for Recorder<'_> {
    fn ask(&mut self, question: &Question) -> Answer {
        if let Some(answer) = self.answers.get(question) {
            return answer.clone();
        }
        let answer = self.world.ask(question);
        // The code does not depend on the items of a list that is read again as a container.
        let plain = match question {
            Question::Read(Reading::Boxed, plain) => self.asked.iter_mut().find(|known| *known == &**plain),
            _ => None,
        };
        match plain {
            Some(plain) => *plain = question.clone(),
            None => self.asked.push(question.clone()),
        }
        self.answers.insert(question.clone(), answer.clone());
        answer
    }
}

impl Recorded {
    /// The artefact in this world's objects, if the world still gives the same answers.
    pub fn replay(&self, world: &mut dyn World, job: &Job) -> Option<Artefact> {
        let mut numbering = Numbering::of(job).0;
        for (question, expected) in &self.log {
            let mut question = question.clone();
            if !numbering.restore(|mut visit| question.each_object(&mut visit)) {
                return None;
            }
            if numbering.digest(&world.ask(&question)) != *expected {
                return None;
            }
        }
        let mut artefact = self.artefact.clone();
        if !numbering.restore(|mut visit| artefact.each_object(&mut visit)) {
            return None;
        }
        Some(artefact)
    }
}
