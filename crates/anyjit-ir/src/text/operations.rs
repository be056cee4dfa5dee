//! The text of each operation, in both directions. Neither `match` has a default, so a new operation cannot
//! be left out.

use std::fmt::{self, Display, Formatter, Write};
use std::str::FromStr;

use super::print::commas;
use super::tokens::{Parsed, Tokens};
use crate::{
    Access, Atomic, CallInfo, Composite, ContainerOp, DType, Exact, FunctionId, GridInfo, Heat, Label,
    LoopInfo, Math, Op, Opcode, Site, Summary,
};

const CONTAINER_OPS: [(&str, ContainerOp); 10] = [
    ("new", ContainerOp::New),
    ("length", ContainerOp::Length),
    ("state", ContainerOp::State),
    ("set_state", ContainerOp::SetState),
    ("get", ContainerOp::Get),
    ("set", ContainerOp::Set),
    ("null", ContainerOp::Null),
    ("get_field", ContainerOp::GetField),
    ("set_field", ContainerOp::SetField),
    ("peek", ContainerOp::Peek),
];

impl Display for Op {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        use Op::*;
        let opcode = Opcode::from(self);
        match self {
            Unary(op) => write!(f, "{op}"),
            Binary(op, Math::Strict) => write!(f, "{op}"),
            Binary(op, math) => write!(f, "{op}.{math}"),
            Compare(op) => write!(f, "{op}"),
            Fits(op) => write!(f, "{opcode}.{op}"),
            Exact(op, site) => write!(f, "{opcode}.{op}({})", site.0),
            Index(None) => f.write_str("wrap"),
            Check(site) | Print(site) | Index(Some(site)) => write!(f, "{opcode}({})", site.0),
            Libm(name) | Extern(name) => write!(f, "{opcode}({})", Quoted(name)),
            Routine(name, outputs) => write!(f, "{opcode}({}, {outputs})", Quoted(name)),
            Elementary(name, lowering) => write!(f, "{opcode}.{name}(@{})", lowering.0),
            Composite(op) => write!(f, "{opcode}.{op}"),
            Call(call) => write_call(f, call),
            Spawn(function) => write!(f, "{opcode}(@{})", function.0),
            Launch(kernel, accesses) => {
                write!(f, "{opcode}(@{}", kernel.0)?;
                for access in accesses.iter() {
                    write!(f, ", {access}")?;
                }
                f.write_char(')')
            }
            Service(service) => write!(f, "{opcode}.{service}"),
            Container(op) => write!(f, "{opcode}.{op}"),
            Atomic(op) => write!(f, "{opcode}.{op}"),
            Collective(op) => write!(f, "{opcode}.{op}"),
            Local(None) | Fence => write!(f, "{opcode}"),
            Scope(label) => write!(f, "{opcode}(^{})", label.0),
            &For(LoopInfo { place, independent, is_inner_prange, may_stay, may_thread, reorders, heat }) => {
                write!(f, "{opcode}.{place}")?;
                let flags = [
                    (independent, "independent"),
                    (is_inner_prange, "inner_prange"),
                    (may_stay, "may_stay"),
                    (may_thread, "may_thread"),
                    (reorders, "reorders"),
                ];
                write_flags(f, flags, heat)
            }
            &Grid(GridInfo { rank, place, ordered, coarse, promised, heat }) => {
                write!(f, "{opcode}.{place}")?;
                write_flags(f, [(ordered, "ordered"), (coarse, "coarse"), (promised, "promised")], heat)?;
                write!(f, "({rank})")
            }
            Region(place) | Generate(place) | Assign(place) => write!(f, "{opcode}.{place}"),
            Dim(number) | Stride(number) | Lane(number) => write!(f, "{opcode}({number})"),
            Slot(count) | Local(Some(count)) => write!(f, "{opcode}({count})"),
            View(walkers) => {
                let walkers = walkers.iter().map(|walker| walker.map_or("_".into(), |axis| axis.to_string()));
                write!(f, "{opcode}({})", commas(walkers))
            }
            Shuffle(lanes) => write!(f, "{opcode}({})", commas(lanes.iter())),
            Fetch(access) | Bind(access) => write!(f, "{opcode}({access})"),
            Allocate(dtype) | SizeIfFits(dtype) => write!(f, "{opcode}({})", dtype.name()),
            WorkItem(id, dimension) => write!(f, "{opcode}.{id}({dimension})"),
            Select | Cast | Bitcast | Fma | Broadcast | Stretch | Foreign | Borrow | Draw | Poll | If
            | Loop | Groups | Barrier | Butterfly | Lanes | SyncArguments | Overlap | Restride | Alloc
            | Read | Write | Retain | Release | Address | LikelyOne | Offset | Load | Store | Blank
            | Pack | Any => {
                write!(f, "{opcode}")
            }
        }
    }
}

/// Only what differs from [`Summary::UNKNOWN`] is written.
fn write_call(f: &mut Formatter, &CallInfo { callee, site, summary }: &CallInfo) -> fmt::Result {
    write!(f, "{}", Opcode::Call)?;
    let flags = [(!summary.returns_argument, "new_results"), (!summary.calls_c, "no_c")];
    write_flags(f, flags, Heat::Hot)?;
    write!(f, "(@{}", callee.0)?;
    if let Some(site) = site {
        write!(f, ", site {}", site.0)?;
    }
    if summary.written != Summary::UNKNOWN.written {
        write!(f, ", writes {}", summary.written)?;
    }
    f.write_char(')')
}

fn write_flags<const N: usize>(f: &mut Formatter, flags: [(bool, &str); N], heat: Heat) -> fmt::Result {
    for (is_set, name) in flags {
        if is_set {
            write!(f, ".{name}")?;
        }
    }
    if heat == Heat::Hot { Ok(()) } else { write!(f, ".{heat}") }
}

impl Display for ContainerOp {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if let ContainerOp::Method(method) = self {
            return write!(f, "{method}");
        }
        let (name, _) = CONTAINER_OPS.iter().find(|(_, op)| op == self).expect("each has a name");
        f.write_str(name)
    }
}

impl FromStr for ContainerOp {
    type Err = strum::ParseError;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        match CONTAINER_OPS.iter().find(|(name, _)| *name == word) {
            Some(&(_, op)) => Ok(op),
            None => word.parse().map(ContainerOp::Method),
        }
    }
}

impl Display for Composite {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Composite::Scan(op, axis) => write!(f, "scan.{op}({axis})"),
            Composite::Scatter(op) => write!(f, "scatter.{op}"),
            Composite::Filter => f.write_str("filter"),
            Composite::Concat(axis) => write!(f, "concat({axis})"),
            Composite::Pad(border) => write!(f, "pad.{border}"),
            Composite::Contract => f.write_str("contract"),
        }
    }
}

impl Display for Atomic {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Atomic::Combine(op) => write!(f, "{op}"),
            Atomic::Exchange => f.write_str("exchange"),
            Atomic::CompareExchange => f.write_str("compare_exchange"),
        }
    }
}

impl FromStr for Atomic {
    type Err = strum::ParseError;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        match word {
            "exchange" => Ok(Atomic::Exchange),
            "compare_exchange" => Ok(Atomic::CompareExchange),
            _ => word.parse().map(Atomic::Combine),
        }
    }
}

impl Display for Exact {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Exact::Binary(op) => write!(f, "{op}"),
            Exact::Cast => f.write_str("cast"),
            Exact::Large => f.write_str("large"),
            Exact::Use => f.write_str("use"),
        }
    }
}

impl FromStr for Exact {
    type Err = strum::ParseError;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        match word {
            "cast" => Ok(Exact::Cast),
            "large" => Ok(Exact::Large),
            "use" => Ok(Exact::Use),
            _ => word.parse().map(Exact::Binary),
        }
    }
}

impl Display for Access {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let &Access { reads, writes, replaces } = self;
        let flags = [(reads, "reads"), (writes, "writes"), (replaces, "replaces")];
        let names: Vec<&str> =
            flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, name)| name).collect();
        if names.is_empty() { f.write_str("none") } else { f.write_str(&names.join("+")) }
    }
}

/// A symbol may be any text of the user's, so all but plain characters are escaped.
struct Quoted<'t>(&'t str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_char('"')?;
        for c in self.0.chars() {
            if c.is_ascii_graphic() && c != '"' && c != '\\' {
                f.write_char(c)?;
            } else {
                write!(f, "{}", c.escape_unicode())?;
            }
        }
        f.write_char('"')
    }
}

/// The words that are joined to an opcode or to each other, and have not been taken yet.
struct Flags<'t>(Vec<&'t str>);

impl Flags<'_> {
    fn has(&mut self, name: &str) -> bool {
        self.0.extract_if(.., |flag| *flag == name).count() > 0
    }

    /// Takes the first that names a `T`.
    fn take<T: FromStr>(&mut self) -> Option<T> {
        let at = self.0.iter().position(|flag| flag.parse::<T>().is_ok())?;
        self.0.remove(at).parse().ok()
    }

    fn take_or_default<T: FromStr + Default>(&mut self) -> T {
        self.take().unwrap_or_default()
    }
}

impl Tokens<'_> {
    pub(super) fn operation(&mut self) -> Parsed<Op> {
        let start = *self;
        let mut flags = self.word("an operation", |word| Some(Flags(word.split('.').collect())))?;
        let name = flags.0.remove(0);
        let op = if name == "wrap" {
            Some(Op::Index(None))
        } else if let Ok(op) = name.parse() {
            Some(Op::Unary(op))
        } else if let Ok(op) = name.parse() {
            Some(Op::Binary(op, flags.take_or_default()))
        } else if let Ok(op) = name.parse() {
            Some(Op::Compare(op))
        } else if let Ok(opcode) = name.parse() {
            self.attributes(opcode, &mut flags)?
        } else {
            None
        };
        match op {
            Some(op) if flags.0.is_empty() => Ok(op),
            _ => start.error("an operation"),
        }
    }

    fn composite(&mut self, flags: &mut Flags) -> Parsed<Option<Composite>> {
        Ok(match flags.take::<String>().as_deref() {
            Some("scan") => {
                let axis = self.enclosed(Self::number)?;
                flags.take().map(|op| Composite::Scan(op, axis))
            }
            Some("scatter") => flags.take().map(Composite::Scatter),
            Some("filter") => Some(Composite::Filter),
            Some("concat") => Some(Composite::Concat(self.enclosed(Self::number)?)),
            Some("pad") => flags.take().map(Composite::Pad),
            Some("contract") => Some(Composite::Contract),
            _ => None,
        })
    }

    /// The rest of an operation. There is none if it lacks a flag that it must have.
    fn attributes(&mut self, opcode: Opcode, flags: &mut Flags) -> Parsed<Option<Op>> {
        Ok(Some(match opcode {
            // These go by the names of their operators.
            Opcode::Unary | Opcode::Binary | Opcode::Compare => return Ok(None),
            Opcode::Check => Op::Check(Site(self.enclosed(Self::number)?)),
            Opcode::Fits => return Ok(flags.take().map(Op::Fits)),
            Opcode::Exact => {
                let site = Site(self.enclosed(Self::number)?);
                return Ok(flags.take().map(|op| Op::Exact(op, site)));
            }
            Opcode::Print => Op::Print(Site(self.enclosed(Self::number)?)),
            Opcode::Index => Op::Index(Some(Site(self.enclosed(Self::number)?))),
            Opcode::Libm => Op::Libm(self.enclosed(Self::string)?.into()),
            Opcode::Extern => Op::Extern(self.enclosed(Self::string)?.into()),
            Opcode::Routine => self.enclosed(|tokens| {
                let name = tokens.string()?;
                tokens.expect(",")?;
                Ok(Op::Routine(name.into(), tokens.number()?))
            })?,
            Opcode::Elementary => {
                let lowering = self.enclosed(Self::function_id)?;
                return Ok(flags.take().map(|name| Op::Elementary(name, lowering)));
            }
            Opcode::Composite => return Ok(self.composite(flags)?.map(Op::Composite)),
            Opcode::Call => Op::Call(self.enclosed(|tokens| tokens.call(flags))?),
            Opcode::Spawn => Op::Spawn(self.enclosed(Self::function_id)?),
            Opcode::Launch => self.enclosed(|tokens| {
                let kernel = tokens.function_id()?;
                let accesses = if tokens.take(",") { tokens.list(Self::access)? } else { Vec::new() };
                Ok(Op::Launch(kernel, accesses.into()))
            })?,
            Opcode::Service => return Ok(flags.take().map(Op::Service)),
            Opcode::Container => return Ok(flags.take().map(Op::Container)),
            Opcode::Atomic => return Ok(flags.take().map(Op::Atomic)),
            Opcode::Scope => Op::Scope(Label(self.enclosed(|tokens| tokens.marked("^"))?)),
            Opcode::For => Op::For(LoopInfo {
                place: flags.take_or_default(),
                independent: flags.has("independent"),
                is_inner_prange: flags.has("inner_prange"),
                may_stay: flags.has("may_stay"),
                may_thread: flags.has("may_thread"),
                reorders: flags.has("reorders"),
                heat: flags.take_or_default(),
            }),
            Opcode::Grid => Op::Grid(GridInfo {
                rank: self.enclosed(Self::number)?,
                place: flags.take_or_default(),
                ordered: flags.has("ordered"),
                coarse: flags.has("coarse"),
                promised: flags.has("promised"),
                heat: flags.take_or_default(),
            }),
            Opcode::Region => Op::Region(flags.take_or_default()),
            Opcode::Generate => Op::Generate(flags.take_or_default()),
            Opcode::Assign => Op::Assign(flags.take_or_default()),
            Opcode::Dim => Op::Dim(self.enclosed(Self::number)?),
            Opcode::Stride => Op::Stride(self.enclosed(Self::number)?),
            Opcode::Lane => Op::Lane(self.enclosed(Self::number)?),
            Opcode::Slot => Op::Slot(self.enclosed(Self::number)?),
            Opcode::Local if self.is_at("(") => Op::Local(Some(self.enclosed(Self::number)?)),
            Opcode::Local => Op::Local(None),
            Opcode::Collective => return Ok(flags.take().map(Op::Collective)),
            Opcode::Fence => Op::Fence,
            Opcode::View => Op::View(self.enclosed_list(Self::walker)?.into()),
            Opcode::Shuffle => Op::Shuffle(self.enclosed_list(Self::number)?.into()),
            Opcode::Fetch => Op::Fetch(self.enclosed(Self::access)?),
            Opcode::Bind => Op::Bind(self.enclosed(Self::access)?),
            Opcode::Allocate => Op::Allocate(self.enclosed(Self::dtype)?),
            Opcode::SizeIfFits => Op::SizeIfFits(self.enclosed(Self::dtype)?),
            Opcode::WorkItem => {
                let dimension = self.enclosed(Self::number)?;
                return Ok(flags.take().map(|id| Op::WorkItem(id, dimension)));
            }
            Opcode::Select => Op::Select,
            Opcode::Cast => Op::Cast,
            Opcode::Bitcast => Op::Bitcast,
            Opcode::Fma => Op::Fma,
            Opcode::Broadcast => Op::Broadcast,
            Opcode::Stretch => Op::Stretch,
            Opcode::Foreign => Op::Foreign,
            Opcode::Borrow => Op::Borrow,
            Opcode::Draw => Op::Draw,
            Opcode::Poll => Op::Poll,
            Opcode::If => Op::If,
            Opcode::Loop => Op::Loop,
            Opcode::Groups => Op::Groups,
            Opcode::Barrier => Op::Barrier,
            Opcode::Butterfly => Op::Butterfly,
            Opcode::Lanes => Op::Lanes,
            Opcode::SyncArguments => Op::SyncArguments,
            Opcode::Overlap => Op::Overlap,
            Opcode::Restride => Op::Restride,
            Opcode::Alloc => Op::Alloc,
            Opcode::Read => Op::Read,
            Opcode::Write => Op::Write,
            Opcode::Retain => Op::Retain,
            Opcode::Release => Op::Release,
            Opcode::Address => Op::Address,
            Opcode::LikelyOne => Op::LikelyOne,
            Opcode::Offset => Op::Offset,
            Opcode::Load => Op::Load,
            Opcode::Store => Op::Store,
            Opcode::Blank => Op::Blank,
            Opcode::Pack => Op::Pack,
            Opcode::Any => Op::Any,
        }))
    }

    pub(super) fn dtype(&mut self) -> Parsed<DType> {
        self.word("a type", DType::from_name)
    }

    fn function_id(&mut self) -> Parsed<FunctionId> {
        self.marked("@").map(FunctionId)
    }

    fn call(&mut self, flags: &mut Flags) -> Parsed<CallInfo> {
        let mut call = CallInfo::new(self.function_id()?, None);
        call.summary.returns_argument = !flags.has("new_results");
        call.summary.calls_c = !flags.has("no_c");
        while self.take(",") {
            if self.take_word("site") {
                call.site = Some(Site(self.number()?));
            } else if self.take_word("writes") {
                call.summary.written = self.number()?;
            } else {
                return self.error("`site` or `writes`");
            }
        }
        Ok(call)
    }

    fn walker(&mut self) -> Parsed<Option<u8>> {
        if self.take_word("_") { Ok(None) } else { self.number().map(Some) }
    }

    fn access(&mut self) -> Parsed<Access> {
        self.word("an access", |word| {
            let mut flags = Flags(word.split('+').collect());
            let access = Access {
                reads: flags.has("reads"),
                writes: flags.has("writes"),
                replaces: flags.has("replaces"),
            };
            (word == "none" || flags.0.is_empty()).then_some(access)
        })
    }
}
