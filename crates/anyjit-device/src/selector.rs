//! Selectors: comma-separated filters of the form `backend:type:index`, of which the first that matches wins.

use std::str::FromStr;

use crate::{Backend, DeviceKind};

#[derive(Debug, thiserror::Error)]
#[error(
    "{0:?} is not a device filter. Write backend:type:index with at least one part, as in \"gpu\" or \"opencl:cpu:0\". \
     The back ends are host, opencl, cuda, level_zero and hip; the types are cpu, gpu and accelerator"
)]
pub struct SelectorError(String);

#[derive(Debug)]
pub struct Selector(Vec<Filter>);

#[derive(Debug)]
struct Filter {
    backend: Option<Backend>,
    kind: Option<DeviceKind>,
    index: usize,
}

impl FromStr for Selector {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<Self, SelectorError> {
        text.split(',')
            .map(|filter| parse(filter).ok_or_else(|| SelectorError(filter.trim().into())))
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

fn parse(filter: &str) -> Option<Filter> {
    fn named<T: Copy>(names: &[(&str, T)], parts: &mut &[String]) -> Option<T> {
        let found = names.iter().find(|(name, _)| parts.first().is_some_and(|part| part == name))?;
        parts.split_off_first().map(|_| found.1)
    }
    let parts: Vec<String> = filter.split(':').map(|part| part.trim().to_lowercase()).collect();
    let mut parts = &parts[..];
    let backend = named(&Backend::NAMES, &mut parts);
    let kind = named(&DeviceKind::NAMES, &mut parts);
    let index = match parts {
        [] => 0,
        [index] if index.bytes().all(|digit| digit.is_ascii_digit()) => index.parse().ok()?,
        _ => return None,
    };
    Some(Filter { backend, kind, index })
}

impl Selector {
    /// The position of the chosen device, in a list that begins with the host.
    pub fn choose(&self, devices: &[(Backend, DeviceKind)]) -> Option<usize> {
        self.0.iter().find_map(|filter| {
            let matches = |&at: &usize| {
                filter.backend.is_none_or(|b| b == devices[at].0)
                    && filter.kind.is_none_or(|k| k == devices[at].1)
            };
            (0..devices.len()).filter(matches).nth(filter.index)
        })
    }

    /// Whether the host wins whatever else there is, so that no driver need be opened.
    pub fn is_host(&self) -> bool {
        let Filter { backend, kind, index } = self.0[0];
        index == 0
            && backend.is_none_or(|backend| backend == Backend::Host)
            && kind.is_none_or(|kind| kind == DeviceKind::Cpu)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use {Backend::*, DeviceKind::*};

    #[test]
    fn the_first_filter_that_matches_wins() {
        let devices = [(Host, Cpu), (OpenCl, Cpu), (OpenCl, Gpu), (OpenCl, Gpu)];
        let cases = [
            ("cpu", Some(0)),
            ("opencl", Some(1)),
            (" GPU : 1 ", Some(3)),
            ("cuda,opencl:gpu", Some(2)),
            ("2", Some(2)),
            ("hip", None),
        ];
        for (text, chosen) in cases {
            assert_eq!(text.parse::<Selector>().unwrap().choose(&devices), chosen, "{text}");
        }
    }

    #[test]
    fn malformed_selectors_are_errors() {
        for text in [
            "",
            "gpu,",
            "gpu:opencl",
            "opencl::0",
            "tpu",
            "gpu:-1",
            "gpu:+1",
            "0:0",
            "gpu:99999999999999999999",
        ] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
