// Stages that will be computed in one kernel, with their axes matched up.
#ifndef KILN_PASSES_SCHEDULE_GROUPS_H
#define KILN_PASSES_SCHEDULE_GROUPS_H

#include "ir/schedule/schedule.h"
#include "ir/tensor/rewrite.h"

typedef struct Group Group;
typedef LIST(Group *) Groups;

typedef struct Member {
  const Stage *stage;
  Group *group;
  Map axes; // from each axis of the stage to the index of the group's axis, or 0 if it is one point
  // A reduction across rows is complete only when the kernel ends, so no other member can read it.
  bool crosses_rows;
} Member;

struct Group {
  LIST(Member *) members;
  int node_count; // of their expressions
  Axes rows;
  Axes order;     // of the first member's axes in memory, outermost first
  Map streams;    // from each tensor that a member reads in full, to that load in the group's axes
  Groups needs;   // the groups whose results it reads, or whose inputs it overwrites
  Groups readers; // the groups that need it
  bool is_closed;
  bool has_windows; // its first members are computed in the blocks of the next, and lack its rows
  const Member *contraction; // if it has any, the last; only elementwise work may follow
};

typedef struct Grouping {
  Groups groups; // in an order in which they can run
  Map members;   // by stage
} Grouping;

// The groups that are best, and those that the stages are marked with. It is an error if a stage
// cannot join the one that it is marked with.
Grouping group_stages(const Function *function);
Grouping marked_groups(const Function *function);

// Renames a member's axes to its group's.
Rewriter member_rewriter(const Member *member, Rule *rule, void *state);

#endif
