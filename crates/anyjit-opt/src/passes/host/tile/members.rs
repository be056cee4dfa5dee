//! The statements that can be cut into tiles, and which rows of which arrays each touches.

use anyjit_ir::{Binary, Block, Exit, GridInfo, Heat, Op, Place, Stmt, Value};

use crate::analysis::definitions::Definitions;
use crate::analysis::nest::Nest;
use crate::analysis::polynomial::Polynomial;
use crate::analysis::require;

/// A shorter axis of constant length is better left for unrolling.
const MIN_CONSTANT_ROWS: i64 = 64;

/// A grid, a product of matrices, or a serial loop or a branch that holds those. The rest of it is repeated for each tile.
pub struct Member<'f> {
    pub stmt: &'f Stmt,
    pub place: Place,
    /// The outermost ones.
    pub grids: Vec<&'f Stmt>,
    pub products: Vec<Product>,
    pub accesses: Vec<Access>,
    /// The checks and the arrays that are made outside its grids.
    pub checks: Vec<&'f Stmt>,
    pub allocated: Vec<Value>,
}

/// The runtime's product, whose tiles are rows of the result or matrices of its stack.
pub struct Product {
    /// Those extents of the result that are known in front of the member. The first and the last always are.
    pub extents: Vec<Value>,
    pub depth: Depth,
    pub is_stack: bool,
}

/// The length of a product's sums.
#[derive(Clone, Copy)]
pub enum Depth {
    LastAxisOf(Value),
    Given(Value),
}

pub struct Access {
    pub array: Value,
    pub writes: bool,
    /// None if no subscript follows the grid's leading index.
    pub row: Option<Row>,
}

/// A subscript that is the leading index plus an offset.
#[derive(Default)]
pub struct Row {
    pub axis: usize,
    pub offset: Polynomial,
    /// The extents that it is broadcast to on the way. It follows the index only if none is 1.
    pub stretches: Vec<Value>,
}

impl<'f> Member<'f> {
    pub fn of(definitions: &Definitions<'f>, stmt: &'f Stmt) -> Option<Self> {
        let is_sweep = |stmt: &Stmt| matches!(stmt.op, Op::Grid(_)) || is_product(stmt);
        let is_plain = matches!(stmt.op, Op::For(_) | Op::If) && stmt.results.is_empty();
        require((is_plain || is_sweep(stmt)) && stmt.op.heat() == Heat::Hot && stmt.any(&is_sweep))?;
        let (grids, products, accesses, checks, allocated) = Default::default();
        let mut member = Self { stmt, place: Place::Threads, grids, products, accesses, checks, allocated };
        member.add(&Nest::of(definitions, stmt), stmt)?;
        // A product has threads even in serial code.
        if member.products.is_empty() {
            member.place = member.grids.first()?.op.place();
        }
        member.grids.iter().all(|grid| grid.op.place() == member.place).then_some(member)
    }

    pub fn is_loop(&self) -> bool {
        matches!(self.stmt.op, Op::For(_))
    }

    /// Takes a statement that is in no grid.
    fn add(&mut self, nest: &Nest<'_, 'f>, stmt: &'f Stmt) -> Option<()> {
        match stmt.op {
            Op::Grid(GridInfo { rank: 1.., coarse: false, .. }) => self.add_grid(nest, stmt)?,
            Op::For(_) | Op::If if stmt.results.is_empty() => {
                for block in &stmt.blocks {
                    require(matches!(block.exit, Exit::Yield(_)))?;
                    block.stmts.iter().try_for_each(|inner| self.add(nest, inner))?;
                }
            }
            _ if is_product(stmt) => self.add_product(nest, stmt)?,
            Op::Alloc => self.allocated.push(stmt.results[0]),
            Op::Read if !nest.varies(stmt.array()) => {
                self.accesses.push(Access { array: stmt.array(), writes: false, row: None })
            }
            _ if stmt.op.is_check() => self.checks.push(stmt),
            _ => require(stmt.op.is_pure())?,
        }
        Some(())
    }

    fn add_product(&mut self, nest: &Nest, product: &Stmt) -> Option<()> {
        let definitions = nest.definitions;
        let (result, left) = (product.args[0], product.args[1]);
        let (Op::Alloc, shape) = definitions.operation(result)? else { return None };
        let rank = shape.len();
        let depth = match definitions.operation(left) {
            Some(
                (Op::Alloc, shape) | (Op::View(_), [_, shape @ ..]) | (Op::Restride, [_, _, shape @ ..]),
            ) => nest.are_fixed(&shape[rank - 1..rank]).then_some(Depth::Given(shape[rank - 1]))?,
            _ => (!nest.varies(left)).then_some(Depth::LastAxisOf(left))?,
        };
        require(nest.are_fixed(&[shape[0], shape[rank - 1]]) && is_long(nest, shape[0]))?;
        let extents = shape.iter().copied().filter(|&extent| !nest.varies(extent)).collect();
        self.products.push(Product { extents, depth, is_stack: rank > 2 });
        for (at, &operand) in product.args[..3].iter().enumerate() {
            let array = definitions.root(operand);
            require(!nest.varies(array) || self.allocated.contains(&array))?;
            let row = (array == operand && at < cut_operands(rank)).then(Row::default);
            self.accesses.push(Access { array, writes: at == 0, row });
        }
        Some(())
    }

    fn add_grid(&mut self, nest: &Nest, grid: &'f Stmt) -> Option<()> {
        let (definitions, function) = (nest.definitions, nest.definitions.function);
        let rows = grid.extents()[0];
        require(grid.is(self.stmt) || !grid.is_reduction())?;
        require(!nest.varies(rows) && is_long(nest, rows))?;
        require(only_computes(grid.body()))?;
        self.grids.push(grid);
        let own = grid.inner_values();
        for stmt in grid.find_all(|stmt| matches!(stmt.op, Op::Read | Op::Write)) {
            let (array, writes) = (stmt.array(), stmt.op == Op::Write);
            let root = definitions.root(array);
            if own.contains(&root) {
                require(matches!(definitions.operation(root), Some((Op::Alloc | Op::Slot(_), _))))?;
            } else if own.contains(&array) {
                self.accesses.push(Access { array: root, writes, row: None });
            } else {
                require(!nest.varies(array) || self.allocated.contains(&array))?;
                let mut subscripts = stmt.subscripts(function).iter().enumerate();
                let row = subscripts.find_map(|(axis, &at)| row_of(nest, grid.indices()[0], axis, at));
                // A reduction down columns needs many of them side by side.
                let ty = function.ty(array).array();
                let is_column =
                    row.as_ref().is_some_and(|row| ty.rank > 1 && Some(row.axis) == ty.fastest_axis());
                require(!(is_column && grid.body().has_loop()))?;
                self.accesses.push(Access { array, writes, row });
            }
        }
        Some(())
    }
}

pub fn is_product(stmt: &Stmt) -> bool {
    matches!(&stmt.op, Op::Routine(name, _) if &**name == "multiply")
}

/// How many of a product's result, left operand and right operand have the result's leading axis.
pub fn cut_operands(rank: usize) -> usize {
    if rank == 2 { 2 } else { 3 }
}

fn is_long(nest: &Nest, rows: Value) -> bool {
    nest.definitions.function.int(rows).is_none_or(|rows| rows >= MIN_CONSTANT_ROWS)
}

/// Whether a block can be run twice, and cannot fail.
fn only_computes(block: &Block) -> bool {
    let is_allowed = |op: &Op| matches!(op, Op::Write) || !op.has_effect() && !matches!(op, Op::Service(_));
    !block.any(&|stmt| !is_allowed(&stmt.op))
}

pub fn row_of(nest: &Nest, index: Value, axis: usize, mut subscript: Value) -> Option<Row> {
    let mut row = Row { axis, ..Row::default() };
    while subscript != index {
        (subscript, row.offset) = match nest.definitions.operation(subscript)? {
            (Op::Stretch, &[inner, extent]) if !nest.varies(extent) => {
                row.stretches.push(extent);
                (inner, row.offset)
            }
            (Op::Binary(Binary::Add, _), &[inner, by] | &[by, inner]) if !nest.varies(by) => {
                (inner, row.offset + nest.exact(by))
            }
            (Op::Binary(Binary::Sub, _), &[inner, by]) if !nest.varies(by) => {
                (inner, row.offset - nest.exact(by))
            }
            _ => return None,
        };
    }
    Some(row)
}
