//! Damage that the checksum does not catch, because it was done before the file was written.

#[path = "../../../tests/support/mutations.rs"]
mod mutations;

use anyjit_front::{Answer, Form, Group, Location, Object, ObjectKind, Question, Report, Request, World};

use crate::{Artefact, Cpu, Image, ImageEntry, Job, Lookup, Recorder};

/// Like a program's, it knows objects only by the numbers that it gave them.
struct OneFunction;

const ID: u32 = 7;

impl World for OneFunction {
    fn ask(&mut self, question: &Question) -> Answer {
        question.clone().each_object(&mut |object| assert_eq!(object.id, ID));
        Answer::Missing
    }
}

#[test]
fn an_entry_gives_nothing_or_only_objects_that_the_world_has() {
    let function = Object { id: ID, name: "module.function".into(), kind: ObjectKind::Function };
    let form = Form::Group(Group::Tuple, vec![Form::Object(function.clone()), Form::Str("text".into())]);
    let request = Request {
        function: function.clone(),
        arguments: vec![form.clone()],
        overlapping: false,
        row_lengths: Vec::new(),
        device: false,
        traits: Default::default(),
        is_kernel: false,
        find_leaks: false,
        inline_budget: 0,
    };
    let target = crate::Target { name: "host".into(), language: crate::Language::Host };
    let job = Job { request, target };
    let place = Location { function: function.clone(), line: 3 };
    let artefact = Artefact {
        recursive: Default::default(),
        objects: vec![vec![1, 2, 3]],
        origins: vec![(1, place.clone())],
        kernels: Vec::new(),
        kernel_origins: Vec::new(),
        result: Form::Choice(vec![Form::None, form.clone()]),
        containers: Vec::new(),
        strings: vec!["é".into()],
        hidden: vec![function.clone()],
        hidden_leaves: Vec::new(),
        passed: Vec::new(),
        written: vec![true],
        changes_containers: false,
        reports: vec![Report { form, trace: vec![place] }],
        notices: Vec::new(),
        region_streams: 0,
        holds_gil: false,
        calls_out: false,
        is_fragment: false,
        is_repeatable: false,
    };
    let mut world = OneFunction;
    let mut recorder = Recorder::new(&mut world, &job);
    recorder.ask(&Question::Global(function.clone(), "name".into()));
    recorder.ask(&Question::Definition(function));
    let entry = ImageEntry::new(&job, &recorder.finish(&artefact).unwrap(), [0; 32], Cpu::Level(1));
    let whole = postcard::to_stdvec(&Image { entries: vec![entry] }).unwrap();

    let mut found = 0;
    let mut refused = 0;
    for bytes in mutations::mutations(&whole, 50_000) {
        match postcard::from_bytes::<Image>(&bytes).map(|image| image.find(&mut world, &job, [0; 32])) {
            Ok(Lookup::Found(mut entry)) => {
                entry.0.each_object(&mut |object| assert_eq!(object.id, ID));
                found += 1;
            }
            _ => refused += 1,
        }
    }
    assert!(found > 100 && refused > 100);
}
